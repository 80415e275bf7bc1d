"""The routes of the screen Behaviour. They need the plugin `behaviour`."""
