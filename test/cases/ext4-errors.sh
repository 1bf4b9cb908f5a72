# An error makes ext4 refuse writes. Debian 12's kernel goes on showing the mount as rw, with no mark of its own.
expect=escalated culprit="/srv/$A" why='read-only'
traits=needs-kernel
volume_up() { mkfs.ext4 -qF /root/volume && mount -o loop,errors=remount-ro /root/volume "/srv/$A"; }
prepare() {
  modprobe loop
  mkdir -p "/srv/$A"
  truncate -s 32M /root/volume
  volume_up
}
inject() { echo test >"/sys/fs/ext4/$(basename "$(findmnt -no SOURCE "/srv/$A")")/trigger_fs_error"; }
healthy() { mktemp -p "/srv/$A" >/dev/null; }
mend() { umount "/srv/$A" && volume_up; }
