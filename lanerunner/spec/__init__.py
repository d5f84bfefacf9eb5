"""From a project's files to lanes: settings, cases.yaml with positions, validation, and contract.md."""
