"""Defaults of a connection to Solr, apart from the client so that the command line loads fast."""

HANDLER = "/select"
CONCURRENCY = 4
TIMEOUT = 30.0
