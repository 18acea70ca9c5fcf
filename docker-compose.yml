# The official Solr image, on loopback:
#   docker compose up --wait solr
#   tuner demo --solr http://localhost:8983/solr

x-image: &image solr:9.10.1

services:
  solr:
    image: *image
    ports:
      - "127.0.0.1:${SOLR_PORT:-8983}:8983"
    environment:
      SOLR_HEAP: 1g
    volumes:
      - data:/var/solr
      # Each configset is read-only. The folder around them is not, as `tuner index` puts a copy there for
      # each collection.
      - ./solr/dice:/var/solr/data/configsets/dice:ro
      - ./solr/english:/var/solr/data/configsets/english:ro
      - ./solr/films:/var/solr/data/configsets/films:ro
    depends_on:
      folders:
        condition: service_completed_successfully
    healthcheck:
      test: ["CMD", "wget", "-q", "-O", "/dev/null", "http://localhost:8983/solr/admin/cores"]
      interval: 3s
      retries: 40

  # Docker would make the folders around those mounts as root, and Solr could not write to them.
  folders:
    image: *image
    command: ["mkdir", "-p", "/var/solr/data/configsets"]
    volumes:
      - data:/var/solr

volumes:
  data:
