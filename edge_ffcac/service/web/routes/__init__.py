"""The JSON API, a module for each subject. docs/api.md describes every route."""
