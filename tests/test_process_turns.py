import threading

from lanerunner.process.turns import Turn


def test_a_turn_that_is_never_given_back_holds_nobody_up():
    turn, done = Turn(), []
    turn.take()
    turn.take()
    other = threading.Thread(target=lambda: done.append((turn.take(), turn.give(), turn.give())), daemon=True)
    other.start()
    other.join(30)
    assert done
    turn.give()  # would raise if the other thread had released it
