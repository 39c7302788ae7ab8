"""The front door of the runtime. Other packages import only these modules, and `failures`."""
