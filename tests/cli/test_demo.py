def test_demo_hears_what_it_plays(command, weights):
    lines = command("demo", "--backbone", "yamnet", weights=weights).splitlines()
    heard = [line.split(" s  ")[1].rpartition(" (")[0] for line in lines]
    assert heard == ["doorbell", "knock", "phone", "smoke alarm", "knock"]
