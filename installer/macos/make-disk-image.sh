#!/bin/sh
# Usage: make-disk-image.sh Caselight.app OUT.dmg
# The image shows the application beside a link to /Applications, to drag it onto.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
contents=$(mktemp -d)
trap 'rm -rf "$contents"' EXIT
ditto "$1" "$contents/Caselight.app"
cp "$root/LICENSE" "$root/NOTICE" "$contents"
ln -s /Applications "$contents/Applications"
hdiutil create -volname Caselight -srcfolder "$contents" -format UDZO -ov "$2"
