"""An embedded analytics database for AWS Trainium and Inferentia profiles."""
