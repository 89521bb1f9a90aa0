"""From models and a specification to alloys worth making."""
