-- Claims the names of the new views, which would otherwise replace any of the user's own. Every write fills them in.
CREATE VIEW project_outcomes AS SELECT 1;
CREATE VIEW total_history AS SELECT 1;
CREATE VIEW total_accuracy AS SELECT 1;
CREATE VIEW forecast_history AS SELECT 1;
CREATE VIEW forecast_accuracy AS SELECT 1;
CREATE VIEW backlog_order AS SELECT 1;
