@echo off
call "%~dp0with-python.cmd" start %*
