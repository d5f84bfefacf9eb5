"""What checks share: the interface, the schema vocabulary, matchers, JSON Schema and the pin comparison."""
