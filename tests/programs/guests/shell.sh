# Uses only dash and coreutils.
mkdir -p tree/a tree/b
seq 1 500 | sort -r >tree/a/numbers
split -l 200 tree/a/numbers tree/b/part
ln -s ../a/numbers tree/b/link
cp -R tree copy
mv copy/b/partaa copy/first
chmod 640 copy/first
ls -R copy
stat -c '%n %s %a %F' copy/first copy/b/link
cat copy/first copy/b/parta? | sha256sum
cut -c1 tree/b/link | sort | uniq -c | tr -s ' '
yes | head -n 2
mkfifo pipe
echo through a fifo >pipe &
cat pipe
wait $!
trap 'echo caught USR1' USR1
kill -USR1 $$
timeout 0.05 sleep 100
echo "timeout gave $?"
printf '#!/bin/sh\necho "script got $1"\n' >script
chmod +x script
./script "$(expr 6 \* 7)"
./absent 2>/dev/null
echo "absent gave $?"
rm -r tree copy pipe script
ls
exit 7
