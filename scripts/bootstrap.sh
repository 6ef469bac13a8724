# Runs bootstrap.py with the first Python that is new enough: a system's python3 is often older than the one beside it.
for python in python3 python3.14 python3.13 python3.12 python3.11 python; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        exec "$python" "$(dirname "$0")/bootstrap.py" "$@"
    fi
done
echo "vault-sync needs Python 3.11 or later. Install it and try again." >&2
exit 1
