"""OCI and the model are reached alike: by one HTTP library, with one account of TLS and proxy faults."""
