"""How well a model calls tools: the cases, verdicts and reports behind `rawcall eval`."""
