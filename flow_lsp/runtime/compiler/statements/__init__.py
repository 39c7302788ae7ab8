"""The statements of a flow, each the work of one fiber."""
