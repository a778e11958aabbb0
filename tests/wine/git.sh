# The host's half of git.c. Usage: git.sh STDIN STDOUT STDERR FOLDER [NAME=VALUE ...] git ARGUMENTS
# Paths are translated both ways, and come back as Git for Windows prints them: Z:/tmp/app.
set -o pipefail
exec <"$1" >"$2" 2>"$3"
shift 3

words=()
for word; do
  case $word in
    nul | *=nul) word=${word%nul}/dev/null ;;
    *Z:[\\/]*)
      word=${word//\\//}
      word=${word/file:\/\/\/Z:/file://}
      word=${word/Z:/}
      ;;
  esac
  words+=("$word")
done

cd "${words[0]}" || exit
env -i PATH=/usr/bin:/bin "${words[@]:1}" | LC_ALL=C sed -E 's,^(worktree )?/tmp/,\1Z:/tmp/,'
