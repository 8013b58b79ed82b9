"""Who a process is, and what that allows. Files are always reached with the host user's rights."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from enum import IntEnum

Ids = tuple[int, int, int]
REAL, EFFECTIVE, SAVED = range(3)
LAST_CAPABILITY = 40
ALL_CAPABILITIES = (2 << LAST_CAPABILITY) - 1
#: The secure bits. The bit above each locks it.
NO_ROOT, NO_SETUID_FIXUP, KEEP_CAPABILITIES, NO_AMBIENT_RAISE = 1, 4, 16, 64
#: The capabilities that come and go with a file system id of 0.
_OVER_FILES = 0b11111 | 1 << 9 | 1 << 27 | 1 << 32


class Capability(IntEnum):
    DAC_OVERRIDE = 1
    FOWNER = 3
    KILL = 5
    SETGID = 6
    SETUID = 7
    SETPCAP = 8
    IPC_LOCK = 14
    IPC_OWNER = 15
    SYS_PTRACE = 19
    SYS_ADMIN = 21
    SYS_NICE = 23
    SYS_RESOURCE = 24
    WAKE_ALARM = 35


@dataclass(frozen=True)
class Credentials:
    uids: Ids
    gids: Ids
    groups: tuple[int, ...]
    fsuid: int
    fsgid: int
    #: Sets of capabilities.
    permitted: int = 0
    effective: int = 0
    inheritable: int = 0
    ambient: int = 0
    bounding: int = ALL_CAPABILITIES
    secure_bits: int = 0

    @staticmethod
    def of_host() -> Credentials:
        ids = os.getresuid(), os.getresgid(), tuple(os.getgroups()), os.geteuid(), os.getegid()
        return Credentials(*ids).after_exec()

    @property
    def acting_ids(self) -> tuple[int, ...]:
        return self.uids[EFFECTIVE], self.gids[EFFECTIVE], self.fsuid, self.fsgid

    def can(self, capability: Capability) -> bool:
        return bool(self.effective >> capability & 1)

    def is_in_group(self, gid: int) -> bool:
        return gid == self.fsgid or gid in self.groups

    def after_exec(self) -> Credentials:
        """Set-id bits and capabilities of files count for nothing, as on a `nosuid` mount."""
        (uid, euid, _), (gid, egid, _) = self.uids, self.gids
        permitted = effective = self.ambient
        if 0 in (uid, euid) and not self.secure_bits & NO_ROOT:
            permitted |= self.bounding | self.inheritable
            effective = permitted if euid == 0 else effective
        return replace(
            self,
            uids=(uid, euid, euid),
            gids=(gid, egid, egid),
            fsuid=euid,
            fsgid=egid,
            permitted=permitted,
            effective=effective,
            secure_bits=self.secure_bits & ~KEEP_CAPABILITIES,
        )

    def with_uids(self, uids: Ids) -> Credentials:
        """Capabilities follow the id 0."""
        new = replace(self, uids=uids, fsuid=uids[EFFECTIVE])
        if self.secure_bits & NO_SETUID_FIXUP:
            return new
        if 0 in self.uids and 0 not in uids:
            kept = ALL_CAPABILITIES if self.secure_bits & KEEP_CAPABILITIES else 0
            new = replace(
                new, permitted=new.permitted & kept, effective=new.effective & kept, ambient=0
            )
        if (self.uids[EFFECTIVE] == 0) != (uids[EFFECTIVE] == 0):
            new = replace(new, effective=0 if uids[EFFECTIVE] else new.permitted)
        return new

    def with_fsuid(self, fsuid: int) -> Credentials:
        effective = self.effective
        if (self.fsuid == 0) != (fsuid == 0) and not self.secure_bits & NO_SETUID_FIXUP:
            effective = effective & ~_OVER_FILES | (0 if fsuid else self.permitted & _OVER_FILES)
        return replace(self, fsuid=fsuid, effective=effective)

    def may_signal(self, other: Credentials) -> bool:
        shared = {*self.uids[:SAVED]} & {other.uids[REAL], other.uids[SAVED]}
        return bool(shared) or self.can(Capability.KILL)
