#!/bin/bash
# Placing files, and keeping a list of all that was made, so that uninstalling takes away exactly
# that, even from a later version's source. In the list a directory ends with a slash.

manifest=${PREFIX%/}/share/batchdev/installed
declare -A made=()

note() {
	made[$1]=1
}

save_manifest() {
	[[ ! -v made[$manifest] ]] || printf '%s\n' "${!made[@]}" | LC_ALL=C sort >"$DESTDIR$manifest"
}

open_manifest() {
	local entry

	if [[ -e $DESTDIR$manifest ]]; then
		[[ -w $DESTDIR$manifest ]] || die "$DESTDIR$PREFIX is not yours to change: use sudo"
		while IFS= read -r entry; do
			note "$entry"
		done <"$DESTDIR$manifest"
	fi
	[[ ! $DESTDIR ]] || mkdir -p "$DESTDIR"
	make_directory "${manifest%/*}" || die "use sudo, or a PREFIX of your own"
	note "$manifest"
	# Also after a failure, so that half an installation can be undone.
	trap save_manifest EXIT
}

make_directory() {
	[[ ! -d $DESTDIR$1/ ]] || return 0
	make_directory "${1%/*}" && mkdir "$DESTDIR$1" && note "$1/"
}

# place_in DIRECTORY FILE...
place_in() {
	local directory=$1 file

	shift
	(($#)) || return 0
	make_directory "$directory"
	for file; do
		note "$directory/${file##*/}"
	done
	install -m 644 -t "$DESTDIR$directory" "$@"
}

# place_as PATH FILE [MODE]
place_as() {
	make_directory "${1%/*}"
	note "$1"
	install -m "${3-644}" -T "$2" "$DESTDIR$1"
}

# link PATH TARGET
link() {
	note "$1"
	ln -sfT "$2" "$DESTDIR$1"
}

# remove_placed PATTERN [PATH_TO_KEEP]; a directory stays while it holds anything.
remove_placed() {
	local entry files=() directories=()

	while IFS= read -r entry; do
		# shellcheck disable=SC2053
		[[ $entry == $1 && $entry != "${2-}" ]] || continue
		if [[ $entry != */ ]]; then
			files+=("$DESTDIR$entry")
			unset 'made[$entry]'
		elif [[ -d $DESTDIR$entry ]]; then
			directories+=("$DESTDIR$entry")
		fi
	done < <(printf '%s\n' "${!made[@]}" | LC_ALL=C sort -r)
	rm -f -- "${files[@]}"
	((${#directories[@]} == 0)) || rmdir --ignore-fail-on-non-empty -- "${directories[@]}"
}
