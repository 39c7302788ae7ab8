"""What is known of actions and host types: catalogues, and their meaning as Flow types."""
