"""AST and ResNet18 with their real ops and the hub's layouts, but narrow, shallow and NEVER TRAINED."""


def write_seeded_weights(folder, ast_width, ast_layers, resnet_widths):
    import torch
    import transformers

    torch.manual_seed(0)
    ast = transformers.ASTForAudioClassification(
        transformers.ASTConfig(
            hidden_size=ast_width, num_hidden_layers=ast_layers, num_attention_heads=2, intermediate_size=ast_width
        )
    )
    torch.nn.init.normal_(ast.base_model.embeddings.position_embeddings, std=0.2)  # they start at zero
    ast.save_pretrained(folder / "ast")
    resnet = transformers.ResNetConfig(
        embedding_size=resnet_widths[0], hidden_sizes=resnet_widths, depths=[1] * len(resnet_widths), layer_type="basic"
    )
    transformers.ResNetForImageClassification(resnet).save_pretrained(folder / "resnet18")
    return folder
