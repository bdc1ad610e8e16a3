#!/usr/bin/env bash
# Loads the sample notes into a throwaway store, changes a fact, and asks as two users.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$(dirname "$0")/notes" "$work/notes"
cd "$work"
export MEMVEC_STORE="$work/store"

say() { printf '\n# %s\n' "$1"; }
run() {
    printf '$'
    for word in "$@"; do
        [[ $word == *' '* ]] && printf " '%s'" "$word" || printf ' %s' "$word"
    done
    printf '\n'
    "$@"
}
ayse=(--user ayse --team billing)

say "Ayşe loads her team's notes."
run memvec ingest notes --scope team:billing "${ayse[@]}"

say "The price changes. She edits the note and loads the folder again."
sed 's/\$30/$35/; s/2026-03-02/2026-11-01/' notes/pricing.md > edited && mv edited notes/pricing.md
run memvec ingest notes "${ayse[@]}"
run memvec recall "how much is Pro?" -k 1 "${ayse[@]}"

say "The old price is history, and comes back only when asked for."
run memvec recall "how much is Pro?" -k 1 --as-of 2026-06-01 "${ayse[@]}"

say "Cem is in sales. The same question finds his own note, and none of billing's."
run memvec remember 'I quoted Pro at $28 a seat to the Izmir pilot' --user cem --team sales
run memvec recall "how much is Pro?" --user cem --team sales
