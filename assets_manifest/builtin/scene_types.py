"""The scene types that the worlds generate and that families declare."""

LIVING_ROOM = "living room"
BEDROOM = "bedroom"
KITCHEN = "kitchen"
DINING_ROOM = "dining room"
OFFICE = "office"
STREET = "street"
GARDEN = "garden"
PLAZA = "plaza"

ROOMS = (LIVING_ROOM, BEDROOM, KITCHEN, DINING_ROOM, OFFICE)
NON_KITCHEN_ROOMS = (LIVING_ROOM, BEDROOM, DINING_ROOM, OFFICE)
SITTING_ROOMS = (LIVING_ROOM, BEDROOM, OFFICE)
EATING_ROOMS = (KITCHEN, DINING_ROOM)
OUTDOOR_SCENE_TYPES = (STREET, GARDEN, PLAZA)
