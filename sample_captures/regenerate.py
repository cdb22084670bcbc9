"""Write the simulated samples again: python sample_captures/regenerate.py"""

from dataclasses import replace
from pathlib import Path

from ghostviewer.calibration.spots.fit import gsf_from_spots
from ghostviewer.io.capture_file import save_capture
from ghostviewer.io.gsf_file import save_gsf
from ghostviewer.io.spots_file import save_spots
from ghostviewer.simulation import Rig, moving_scene, named_scene, simulate, simulate_spots, simulated_sensor
from ghostviewer.workflows.presenting.sandbox import FULL_SIZE, PREVIEW_SIZE
from ghostviewer.workflows.samples import SAMPLE_CAPTURE, SAMPLE_SCENE

FOLDER = Path(__file__).parent

# Both GSFs are fitted to flashlight spots, as a user's would be; the true ones would flatter the correction.
large = Rig(simulated_sensor(*FULL_SIZE))
packaged = replace(simulate(SAMPLE_SCENE, large), gsf=gsf_from_spots(simulate_spots(large)))
save_capture(packaged, SAMPLE_CAPTURE, overwrite=True)

small = Rig(simulated_sensor(*PREVIEW_SIZE))
spots = simulate_spots(small)
save_spots(spots, FOLDER / "spots.h5", overwrite=True)
save_gsf(gsf_from_spots(spots), FOLDER / "sensor.gsf.h5", overwrite=True)
for seed, (name, scene) in enumerate(
    {
        "stop_sign": named_scene("stop_sign"),
        "stop_sign_covered": named_scene("stop_sign").covered(),
        "roadworks": named_scene("roadworks"),
        "street": named_scene("street"),
        "walking": moving_scene("child", 6),
    }.items()
):
    save_capture(simulate(scene, small, seed=seed), FOLDER / f"{name}.h5", overwrite=True)
