"""From a measurement, a reference and sensitivity tags to a budget verdict. Pure."""
