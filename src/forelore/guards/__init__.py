"""What may not be stored or told: credentials, injected instructions, and our own words."""
