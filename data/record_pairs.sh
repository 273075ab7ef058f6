#!/bin/sh
# Records the tables that data/pairs lacks at one size, such as `data/record_pairs.sh brief /var/tmp`.
# Run it again to resume. The second argument is a folder for the table that is under way.
set -eu
data=$(dirname "$0")
. "$data/quick_jvm.sh"
quick_jvm spark/linearr "$2"
quick_jvm mapreduce/terasort "$2"
exec python "$data/record_pairs.py" "$1" "$2"
