"""Plans executions, schedules them, and hands the evidence to checks. It knows no check by name."""
