"""Keeps one camera's events in the history."""

import math
import re
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path

from edgekde.history.clip import Clip
from edgekde.history.clip_job import ClipJob
from edgekde.history.database import HistoryError
from edgekde.history.store import ClipFile, Store
from edgekde.monitor import Camera, EventRecord, Message, Report
from edgekde.monitor.payloads import EventPayload
from edgekde.monitor.shots import Shot, better, shot_of

PRE_ROLL_S = 5.0
PICTURE_SIDE = 1920
# A long event is cut into parts, which are quick to download, and which can be deleted one by one to make room.
PART_S = 300.0
_MAX_PART_BYTES = 100_000_000
_LEAST_PARTS_IN_HISTORY = 8
# An open event is saved this often, and its picture if there is a better one. That is what a crash can lose of them.
_SAVE_INTERVAL_S = 3.0
_PICTURE_INTERVAL_S = 10.0
_FIRST_PICTURE_S = 2.0
# After a fault of the disk or of the clip's process. The worker keeps enough packets to bridge this.
_RETRY_S = 3.0
# The `end` message is made on another thread, which may ask for a clip's name a few events later.
_REMEMBERED_EVENTS = 16


class Recorder:
    """`hear` is a listener for the camera's monitor. It records while the camera's footage is kept for clips."""

    def __init__(self, camera: Camera, store: Store) -> None:
        self._camera, self._store = camera, store
        self._recordings: deque[_Recording] = deque(maxlen=_REMEMBERED_EVENTS)

    @property
    def is_on(self) -> bool:
        return self._camera.footage.keep.for_clips

    @property
    def problem(self) -> str | None:
        """Why the latest clip failed, unless that was the disk's fault."""
        recordings = list(self._recordings)
        return recordings[-1].fault if recordings and self.is_on else None

    @property
    def threads(self) -> list[threading.Thread]:
        """Those that are still finishing events."""
        return [each.closer for each in list(self._recordings) if each.closer.is_alive()]

    def clip_of(self, record: EventRecord) -> Path | None:
        """The first part of an event's clip, which may not be finished yet. It never waits for the disk."""
        for recording in list(self._recordings):
            if recording.record.id == record.id:
                return recording.first_clip
        return None

    def abort_clips(self) -> None:
        for recording in list(self._recordings):
            if clip := recording.clip:
                clip.abort()

    def hear(self, report: Report) -> None:
        record, recording = report.record, self._recordings[-1] if self._recordings else None
        if recording and not (record and record.id == recording.record.id):
            # It is still open only if this listener was stuck for so long that it missed the end.
            recording.close(Message("end", recording.seq + 1, "stopped"))
            recording = None
        if record and not recording and self.is_on:
            is_new = report.message and report.message.type == "new"
            since_s = record.event.start - PRE_ROLL_S if is_new else report.timestamp_s
            self._recordings.append(recording := _Recording(self._camera, self._store, record, since_s))
        if recording:
            if self.is_on:
                recording.take(report)
            else:
                recording.pause(report.timestamp_s)
            if report.ended and report.message:
                recording.close(report.message)


class _Recording:
    """One event on its way to the disk. Times are those of frames."""

    def __init__(self, camera: Camera, store: Store, record: EventRecord, since_s: float) -> None:
        self.record, self.seq = record, 0
        self.clip: Clip | None = None
        self.fault: str | None = None
        self.closer = threading.Thread(target=self._finish, name=f"{camera.name}: closing an event", daemon=True)
        self._camera, self._store = camera, store
        self._since_s = self._now_s = since_s
        self._clip_due_s = self._save_due_s = -math.inf
        self._picture_due_s = record.event.announced + _FIRST_PICTURE_S
        self._best: Shot | None = None
        self._saved_shot: Shot | None = None
        self._is_listed = self._is_paused = False
        self._with_sound = True
        self._parts = 0
        self._ending: Message | None = None
        start = record.utc(record.event.start).astimezone()
        # Cards and sticks with FAT refuse many characters that a camera's name may have.
        name = re.sub(r"[^A-Za-z0-9]+", "-", camera.name).strip("-")
        self._stem = store.history.folder / f"{start:%Y-%m-%d}" / "_".join([f"{start:%H-%M-%S}", name, record.id])

    @property
    def first_clip(self) -> Path | None:
        is_coming = self.clip and self.clip.thread.is_alive() and not self._store.problem
        return self._part_path(1) if self._parts or is_coming else None

    def take(self, report: Report) -> None:
        assert report.record
        if self._is_paused:
            self._is_paused, self._is_listed, self._save_due_s = False, False, -math.inf
        self.record, self._now_s = report.record, report.timestamp_s
        self.seq = report.message.seq if report.message else self.seq
        # The packets are asked for first, since the disk may be slow enough for the pre-roll to be dropped.
        new_clip = self._new_clip_if_due()
        try:
            if self._now_s >= self._save_due_s or (new_clip and not self._is_listed):
                self._save_due_s = self._now_s + _SAVE_INTERVAL_S
                with suppress(HistoryError):
                    self._save(Message("update" if self.seq else "new", self.seq))
                    self._is_listed = True
        finally:
            if new_clip:
                if not self._is_listed:
                    new_clip.abort()
                new_clip.thread.start()
                self.clip = new_clip
        self._best = better(self._best, shot_of(report), self._camera.footage)
        if self._now_s >= self._picture_due_s and self._best is not self._saved_shot:
            self._picture_due_s = self._now_s + _PICTURE_INTERVAL_S
            self._save_picture()

    def pause(self, now_s: float) -> None:
        """Called for each frame while recording is off. The history's entry ends as soon as its clip has.

        If recording comes back during this event, the entry is opened again, and its clip goes on from then.
        """
        self._since_s = now_s
        if self.clip and self.clip.thread.is_alive():
            self.clip.finish()
        elif not self._is_paused:
            self._save_end(Message("end", self.seq + 1, "stopped"))
            self._is_paused = True

    def close(self, ending: Message) -> None:
        """The clip may be behind the camera, and the next event must not wait for it."""
        if not self._ending:
            self._ending = ending
            if self.clip:
                self.clip.finish()
            self.closer.start()

    def _finish(self) -> None:
        assert self._ending
        # An entry that was ended by a pause may have been deleted since, and must not come back.
        if not self._is_paused:
            self._save_end(self._ending)

    def _save_end(self, ending: Message) -> None:
        try:
            if self._best is not self._saved_shot:
                self._save_picture()
        finally:
            self._best = self._saved_shot = None
            if self.clip:
                self.clip.thread.join()
                self._note_fault(self.clip)
            with suppress(HistoryError):
                self._save(ending)

    def _new_clip_if_due(self) -> Clip | None:
        """A clip also ends if the privacy areas change, the camera is reconnected or the disk fails."""
        if clip := self.clip:
            if not clip.may_write():
                clip.abort()
                self._clip_due_s = -math.inf
            if clip.thread.is_alive():
                return None
            self.clip, self._since_s = None, max(self._since_s, clip.resume_s)
            self._note_fault(clip)
        footage, settings = self._camera.footage, self._camera.settings
        # While the disk is at fault, saving the event is what shows that it works again.
        if self._now_s < self._clip_due_s or self._store.problem or not (packets := footage.follow(self._since_s)):
            return None
        self._clip_due_s = self._now_s + _RETRY_S
        hidden = footage.hidden
        job = ClipJob(
            since_s=self._since_s,
            fps=settings.fps,
            geometry=settings.geometry,
            hidden=[(area, until_s) for area, until_s in hidden],
            sound=self._with_sound,
            part_s=PART_S,
            part_bytes=min(_MAX_PART_BYTES, self._store.max_bytes // _LEAST_PARTS_IN_HISTORY),
        )
        try:
            return Clip(job, packets, self._new_file, may_write=lambda: footage.hidden is hidden)
        except OSError as error:
            packets.close()
            self.fault = f"the process that makes clips cannot be started: {error.strerror}"
            return None

    def _note_fault(self, clip: Clip) -> None:
        if clip.fault:
            # Odd sound is the likeliest cause, so the next try goes without.
            self.fault, self._with_sound = f"a clip could not be made: {clip.fault}", False

    def _new_file(self, start_s: float) -> ClipFile:
        file = self._store.new_clip_file(self.record.id, self._part_path(self._parts + 1), self.record.utc(start_s))
        self._parts += 1
        return file

    def _part_path(self, number: int) -> Path:
        return Path(f"{self._stem}.mp4" if number == 1 else f"{self._stem}_{number}.mp4")

    def _save(self, message: Message) -> None:
        payload = EventPayload.of(self._camera.name, self.record, message, self._now_s, all_crossings=True)
        # The index lists the clip's parts itself, by names that still hold if the folder is moved.
        self._store.save_event(payload.model_dump(mode="json", exclude={"clip"}))

    def _save_picture(self) -> None:
        from edgekde.pictures.drawing import encode_jpeg

        if (shot := self._best) and self._is_listed:
            jpeg = encode_jpeg(shot.draw(self._camera.footage, PICTURE_SIDE, boxes=False))
            with suppress(HistoryError):
                taken = self.record.utc(shot.frame.timestamp_s)
                self._store.save_picture(self.record.id, Path(f"{self._stem}.jpg"), taken, jpeg)
                self._saved_shot = shot
