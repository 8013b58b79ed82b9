"""What a guest is told of the device that it is recorded on."""

from dataclasses import replace

from blockwatt.base.isas import Isa
from blockwatt.costs.devices.device import Cluster, Device
from blockwatt.costs.devices.geometry import caches_of
from blockwatt.engine.options import Core, GuestOptions


def on_device(guest: GuestOptions, device: Device, isa: Isa) -> GuestOptions:
    parts = device.clusters(guest.cpus)
    usable = {cpu for part in parts if part.enabled for cpu in part.cpus}
    count = sum(len(part.cpus) for part in parts)
    whole = device.board or (Cluster(device.given_name, tuple(range(count)), device),)
    fastest = max(cluster.core.nominal_speed for cluster in whole)
    cores: list[Core] = []
    for cluster in whole:
        core = Core(
            cluster=range(cluster.cpus[0], cluster.cpus[-1] + 1),
            speed=cluster.core.nominal_speed / fastest,
            identity=int(str(cluster.core.values["cpu.id"]), 16),
            caches=caches_of(cluster.core.geometry),
            shares_l2=cluster.core.values["l2.scope"] == "shared",
            frequencies_hz=_operating_points(cluster.core) if device.board else (),
        )
        cores += (core._replace(usable=cpu in usable) for cpu in cluster.cpus)
    return replace(guest, features=device.features_for(isa), cpus=count, cores=tuple(cores))


def _operating_points(core: Device) -> tuple[float, ...]:
    return (*(hz for hz, _ in core.voltages if hz < core.nominal_hz), core.nominal_hz)
