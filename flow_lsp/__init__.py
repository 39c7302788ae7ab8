"""Tools for Flow, a language that joins the streaming ports of registered actions."""
