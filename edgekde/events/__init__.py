"""From masks to events: blobs, their confirmation as motion, and the tracker."""
