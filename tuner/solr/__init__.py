"""Everything that speaks to Solr."""
