"""The class that users call: a `Predictor`, and what else can be done with a model."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Mapping, NamedTuple, cast

from . import _engine, _export, _training, _validation
from ._absent import CALL_KEYWORDS, OF_MODELS, no_attribute
from ._errors import log
from ._files import FilePath, OutputGuard
from ._models import find_files
from ._predictor import Predictor
from ._runs import RunFolders, new_run, stopped_run

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ._export import ExportOptions
    from ._metrics import Metrics
    from ._training import Trained, TrainOptions
    from ._validation import ValOptions


class Info(NamedTuple):
    layers: int
    parameters: int
    gradients: int  # 0, as for a model of Ultralytics' that is not being trained.
    gflops: float  # For one picture.


class Detector(Predictor):
    """A loaded model, which any number of threads may call at once.

    `Detector()` is the built-in model, `Detector("yolo11n.onnx")` an ONNX file, `Detector("yolox-s")` one that `pull`
    has fetched, and `Detector(cfg, weights, names)` Darknet's files; `names` is a .names or .data file, a list or a
    dict. Given only a .cfg or a .weights file, it looks for the others under the same name.

    device: "auto", "cpu", "cuda", "cuda:N", "opencl", "opencl:N" or a CUDA GPU's index.
    half: True for 16-bit arithmetic, False for FP32. None is FP32 on the CPU, and on a GPU FP16 where that proves
        right and faster.
    kernels: what computes FP16 convolutions on CUDA: "library" (the default), "own" or "fastest".
    imgsz: the network's input, as one side or as height and width; None takes the model's.
    letterbox: keep the aspect ratio even if the model does not ask for it.
    threads: for each call on the CPU; 0 takes all cores.

    These replace what the model's file or its family says:

    task: "detect", "segment", "pose" or "obb". "detect" leaves out a model's masks or keypoints.
    fit: how a picture fills the input: "stretch", "centre" or "top_left".
    channel_order: "rgb" or "bgr", as the network takes them. Arrays are BGR either way.
    pixel_range: the network's value for white, such as 1 or 255.
    """

    predictor: RunFolders  # It has the latest call's save_dir.
    metrics: Metrics | None = None  # Of the latest `val` or `train`.
    trainer: Trained | None = None  # Where the latest `train` left its files.

    def val(self, data: FilePath | None = None, **options: Unpack[ValOptions]) -> Metrics:
        """Scores the boxes by Ultralytics' method, prints a table, and writes the report to runs/TASK/val.

        data: a data.yaml, COCO JSON, VOC folder, .data file or folder of labelled pictures. After `train`, its data.
        split ("val"): the part of the data set to score.
        conf (0.001), iou (0.7), max_det (300), agnostic_nms, imgsz, device, half: as in `predict`.
        classes: score only these of the data set's.
        plots (True): write the report and the charts.
        verbose (True): print the table.
        """
        if data is None:
            if self.trainer is None:
                raise TypeError("val needs data; give a data.yaml, COCO JSON, VOC folder or .data file")
            data = self.trainer.data if options.get("split") == "test" else self.trainer.save_dir / "model.data"
        options = cast("ValOptions", _validation.checked_options(options, self._open_engines().first))
        model = self._engine_to_reread(options)
        with new_run(options, self.task, "val") as folder:
            self.metrics = _validation.validate(model, self.names, data, options, folder)
        return self.metrics

    def train(self, data: FilePath, **options: Unpack[TrainOptions]) -> Metrics:
        """Trains with `detector-train` into runs/detect/train, becomes the trained model, and returns its `val`.

        epochs, imgsz, batch, freeze, seed, device: as the trainer's flags, and with their defaults.
        time: the most hours to train for.
        lr0: the peak learning rate.
        fliplr: 0 never mirrors a picture.
        resume: go on with the last stopped run of that project and name. Repeat its other keywords.
        """
        options = cast("TrainOptions", _training.checked_options(options))
        setup = self._open_engines().setup
        wanted = setup.changed(options.get("device"), None, options.get("imgsz"))
        words = _training.command_words(data, self._files, wanted, self._settings.threads, options)
        settings = _training.settings_to_keep(self._settings)
        if options.get("resume"):
            options["save_dir"] = stopped_run(options, self.task)
        with new_run(options, self.task, "train") as folder:
            trained = _training.train(words, folder)
        self.close()
        self._open(find_files(trained.best, None, None), settings, setup._replace(size=(0, 0)))
        self.trainer, self._is_named = trained, False
        if options.get("verbose", True):
            print("By Ultralytics' method and with iou=0.7, so that mAP50 may differ from the trainer's figure:")
        return self.val(save_dir=folder, plots=options.get("plots", True), verbose=options.get("verbose", True))

    def export(self, format: str = "onnx", **options: Unpack[ExportOptions]) -> str:
        """Writes a Darknet model as ONNX, and returns the file's path.

        out: the file. By default it lies beside the weights, or in the current folder if the model was given by name.
        imgsz: the file's input size.
        raw: give the heads' tensors in place of boxes and scores.
        """
        options = cast("ExportOptions", _export.checked_options(format, options))
        beside = Path(os.fsdecode(self._files[1] or self._files[0])).with_suffix(".onnx")
        out = options.get("out", beside.name if self._is_named else beside)
        guard = OutputGuard()
        for file in self._traits.files if self._files[1] else ():  # The engine refuses ONNX with better words.
            guard.protect(file)
        return _export.export(self._engine_to_reread(options), self.names, out, bool(options.get("raw")), guard)

    def to(self, device: object) -> Self:
        """Moves the model to a device, as the constructor takes it or as a torch.device, and returns the model."""
        self._load(self._open_engines().setup.changed(str(device), None, None))
        return self

    def cpu(self) -> Self:
        return self.to("cpu")

    def cuda(self, device: int | None = None) -> Self:
        return self.to("cuda" if device is None else device)

    def fuse(self, verbose: bool = True) -> Self:
        """Does nothing, since layers are fused as they load."""
        return self

    def eval(self) -> Self:
        """Does nothing, since a loaded model has no training mode."""
        return self

    def info(self, detailed: bool = False, verbose: bool = True) -> Info:
        """The size of the network, which `verbose` also prints."""
        if detailed:
            raise TypeError("detailed can only be False; `detector bench MODEL -layers` lists the layers")
        model = self._engine_to_reread({})
        info = Info(model.layers, model.count_parameters(), 0, model.flop / 1e9)
        if verbose:
            print(f"{repr(self)[1:-1]}, {info.layers} layers, {info.parameters:,} parameters, {info.gflops:.1f} GFLOPs")
        return info

    def _engine_to_reread(self, options: Mapping[str, Any]) -> _engine.Model:
        self._open_engines().check_files()
        return self._engines_for(options).full

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: object) -> None:
            if name in CALL_KEYWORDS and type(self).__module__.startswith("detector."):  # A subclass may read it.
                log.warning("model.%s has no effect; give it to each call, as in model(source, %s=...)", name, name)
            super().__setattr__(name, value)

        def __getattr__(self, name: str) -> Any:
            if name == "predictor":  # Not a property, so that a subclass may have its own.
                return self._runs
            raise no_attribute(self, name, OF_MODELS)
