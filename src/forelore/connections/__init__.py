"""How hosts run this installation. `hosts` puts it into their settings; the dashboard shows it."""
