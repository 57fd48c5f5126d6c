"""General senses and specific references (Bunescu, Shen and Mihalcea). Needs no torch."""
