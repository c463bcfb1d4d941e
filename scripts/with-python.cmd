@echo off
rem Runs prepare.py with the first Python that is new enough.
setlocal
set "found="
for %%p in ("python" "py -3") do (
    %%~p -c "import sys; sys.exit(sys.version_info < (3, 11))" 2>nul && set "found=%%~p"
)
if not defined found (
    echo Pannier needs Python 3.11 or newer; install it from python.org. 1>&2
    exit /b 1
)
%found% "%~dp0prepare.py" %*
