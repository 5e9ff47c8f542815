"""The commands that write a run or read a finished one."""
