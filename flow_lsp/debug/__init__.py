"""`flow debug`: the Debug Adapter Protocol over the runtime's debugger."""
