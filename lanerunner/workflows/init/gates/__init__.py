"""`init --imports`: a lane of import gates, from import-linter's contracts or from the graph as it stands."""
