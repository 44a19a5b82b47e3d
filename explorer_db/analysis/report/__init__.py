"""The report: rules, findings, key figures and annotated source."""
