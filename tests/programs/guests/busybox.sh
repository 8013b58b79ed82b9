seq 1 2000 | awk '{ print $1 * 7 % 101, $1 }' >pairs
sort -n pairs | sed -n 's/^100 /top /p' | tail -n 3
mkdir folder
bzip2 -c pairs >folder/pairs.bz2
tar -cf - folder | gzip >folder.tgz
rm -r folder
gunzip -c folder.tgz | tar -xf -
bunzip2 -c folder/pairs.bz2 | cmp - pairs && echo same
find . -type f | sort | xargs -n 1 basename
grep -c '^5' pairs
(exit 3)
echo "subshell gave $?"
exit 5
