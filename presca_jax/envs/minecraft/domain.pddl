; The Minecraft domain. The five concepts are predicates of the same names.
(define (domain minecraft)
  (:requirements :strips :typing :negative-preconditions :conditional-effects)
  (:types cell)
  (:predicates
    (at ?c - cell) (adjacent ?a ?b - cell) (free ?c - cell) (storage ?c - cell)
    (plank_on ?c - cell) (broken_ladder_on ?c - cell) (station ?c - cell) (dock ?c - cell)
    (empty_handed) (in_storage_area) (has_plank) (has_broken_ladder) (has_ladder)
    (ladder_at_docker))

  (:action move
    :parameters (?from ?to - cell)
    :precondition (and (at ?from) (adjacent ?from ?to) (free ?to))
    :effect (and (not (at ?from)) (at ?to)
                 (when (storage ?to) (in_storage_area))
                 (when (not (storage ?to)) (not (in_storage_area)))))

  (:action pick_plank
    :parameters (?here ?there - cell)
    :precondition (and (at ?here) (adjacent ?here ?there) (plank_on ?there) (empty_handed))
    :effect (and (has_plank) (free ?there) (not (plank_on ?there)) (not (empty_handed))))

  (:action pick_broken_ladder
    :parameters (?here ?there - cell)
    :precondition (and (at ?here) (adjacent ?here ?there) (broken_ladder_on ?there)
                       (empty_handed) (in_storage_area))
    :effect (and (has_broken_ladder) (free ?there) (not (broken_ladder_on ?there))
                 (not (empty_handed))))

  (:action craft
    :parameters (?here ?there - cell)
    :precondition (and (at ?here) (adjacent ?here ?there) (station ?there) (has_plank))
    :effect (and (has_ladder) (not (has_plank))))

  (:action repair
    :parameters (?here ?there - cell)
    :precondition (and (at ?here) (adjacent ?here ?there) (station ?there) (has_broken_ladder))
    :effect (and (has_ladder) (not (has_broken_ladder))))

  (:action drop
    :parameters (?here ?there - cell)
    :precondition (and (at ?here) (adjacent ?here ?there) (dock ?there) (has_ladder))
    :effect (and (ladder_at_docker) (not (has_ladder)))))
