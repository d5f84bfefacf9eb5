"""Gates for `init --imports` to write: from import-linter's contracts, or from the imports as they stand."""
