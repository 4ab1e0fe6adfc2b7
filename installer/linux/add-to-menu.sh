#!/bin/sh
# Puts the Caselight beside this script in the user's application menu. Run it again after a move.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
mkdir -p "$data/applications" "$data/icons/hicolor/512x512/apps"
cp "$here/caselight.png" "$data/icons/hicolor/512x512/apps/"
# A desktop entry has its own rules for quoting a path.
program=$(printf '%s\n' "$here/caselight" | sed 's/\\/\\\\\\\\/g; s/["`$]/\\\\&/g; s/%/%%/g')
{
    grep -v '^Exec=' "$here/caselight.desktop"
    printf 'Exec="%s" %%F\n' "$program"
} >"$data/applications/caselight.desktop"
echo "Caselight is in the application menu. To take it out, delete $data/applications/caselight.desktop"
