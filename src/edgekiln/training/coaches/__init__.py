"""How each task's systems learn."""

COACHES = {
    "detect": "edgekiln.training.coaches.detection:DetectionCoach",
    "caption": "edgekiln.training.coaches.captions:CaptionCoach",
    "generate": "edgekiln.training.coaches.adversarial:GanCoach",
}
