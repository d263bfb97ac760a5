# Each sentence with its steps, as "skill object / relation destination", or with the words that a refusal must quote.
read:
  put the red cube in the bowl: put the red cube / in the bowl
  PUT THE RED CUBE IN THE BOWL!: put the red cube / in the bowl
  Could you please pick up my dark green stapler?: lift my dark green stapler
  "don't forget to put the lid on the pot, thanks": put the lid / on the pot
  put the cube in the bowl if you can: put the cube / in the bowl
  put teh red cueb in the bwol: put the red cube / in the bowl
  plase pik up the bananna: lift the banana
  put the pack of peanut butter crackers in the cardboard tray: put the pack of peanut butter crackers / in the cardboard tray
  put the zorblat on the quux: put the zorblat / on the quux
  pick up the red and white mug: lift the red and white mug
  pick up the stop sign: lift the stop sign
  lift the scissors: lift the scissors
  put the orange in the can: put the orange / in the can
  put the watch on the stand: put the watch / on the stand
  pick up the cube and put it in the bowl: put the cube / in the bowl
  Grab the pen. Drop it into the cup.: put the pen / in the cup
  take the cube to the bowl: put the cube / in the bowl
  move the cube to the plate: put the cube / on the plate
  move the cube from the bowl to the plate: put the cube / on the plate
  pick up the cube, carry it to the bowl and let go: put the cube / in the bowl
  in the bowl, put the lemon: put the lemon / in the bowl
  the lemon should go in the bowl: put the lemon / in the bowl
  I want the lemon on the plate: put the lemon / on the plate
  find the bowl and put the cube in it: put the cube / in the bowl
  put the cube next to the bowl: put the cube / next_to the bowl
  put the cube to the left of the bowl: put the cube / left_of the bowl
  place the cube right of the mug: put the cube / right_of the mug
  place the cube right behind the mug: put the cube / behind the mug
  set the fork in front of the plate: put the fork / in_front_of the plate
  put the ball between the mug and the plate: put the ball / between the mug and the plate
  put the ball between the two cubes: put the ball / between the two cubes
  move the mug to the left: put the mug / left_of
  move the mug 5 cm to the right: put the mug / right_of
  push the box forward: push the box / in_front_of
  slide the can towards the plate: push the can / next_to the plate
  take the cube out of the bowl: take_out the cube
  take the lid off: take_out the lid
  remove everything from the plate: take_out all everything
  take the cube out of the bowl and put it on the plate: put the cube / on the plate
  take the cube out of the bowl and put it down: take_out the cube
  take the cube out of the bowl, then lift it: take_out the cube; lift the cube
  take the cube out of the bowl and put it back in the bowl: take_out the cube; put the cube / in the bowl
  put it down: put it
  put it in the bowl: put it / in the bowl
  put the cube on the table: put the cube / on the table
  pick up the cube and put it back: lift the cube; put the cube
  first put the cube in the bowl, then put the ball on the plate: put the cube / in the bowl; put the ball / on the plate
  red on blue; green on red: put red / on blue; put green / on red
  put the cube in the bowl and the ball on the plate: put the cube / in the bowl; put the ball / on the plate
  put the cube and the ball in the bowl: put the cube / in the bowl; put the ball / in the bowl
  put the fork, the knife and the spoon on the tray: put the fork / on the tray; put the knife / on the tray; put the spoon / on the tray
  pick up the fork and the knife and put them on the tray: put the fork / on the tray; put the knife / on the tray
  put the cube in the bowl after you put the ball on the plate: put the ball / on the plate; put the cube / in the bowl
  put the cube in the bowl before you put the ball on the plate: put the cube / in the bowl; put the ball / on the plate
  before putting the cube in the bowl, put the ball on the plate: put the ball / on the plate; put the cube / in the bowl
  after putting the cube in the bowl, lift the ball: put the cube / in the bowl; lift the ball
  put the cube in the bowl, but first take the ball out of the bowl: take_out the ball; put the cube / in the bowl
  put the cube in the bowl. After that, lift the ball: put the cube / in the bowl; lift the ball
  put the cube on the plate, then move it to the bowl: put the cube / on the plate; put the cube / in the bowl
  put the red cube on the blue cube and put the green cube on top of it: put the red cube / on the blue cube; put the green cube / on the red cube
  put the cube in the bowl and put the ball in it too: put the cube / in the bowl; put the ball / in the bowl
  put the cube on the plate and put the ball there too: put the cube / on the plate; put the ball / on the plate
  put all the cubes in the bowl: put all all the cubes / in the bowl
  put the apples in the basket: put all the apples / in the basket
  put both balls on the plate: put all both balls / on the plate
  put everything in the box: put all everything / in the box
  put everything except the banana in the box: put all everything except the banana / in the box
  put two cubes in the bowl: put a cube / in the bowl; put a cube / in the bowl
  stack all the cubes: put all all the cubes / on
  put the biggest cube on the smallest plate: put the biggest cube / on the smallest plate
  pick up the cube in the bowl: lift the cube in the bowl
  pick up the ball between the mug and the plate: lift the ball between the mug and the plate
  put the cube on the plate in the bowl: put the cube on the plate / in the bowl
  put the cube next to the ball into the bowl: put the cube next to the ball / in the bowl
  put the cube in the bowl on the left: put the cube / in the bowl on the left
  put the cube that is behind the mug on the plate: put the cube that is behind the mug / on the plate
  put the cube on the table behind the mug: put the cube / behind the mug
  "1. put the cube in the bowl\n2. lift the mug": put the cube / in the bowl; lift the mug
  "put the cube in the bowl\nball on the plate": put the cube / in the bowl; put ball / on the plate
  put both the cube and the ball in the bowl: put the cube / in the bowl; put the ball / in the bowl
  put the cube in the bowl, and the ball too: put the cube / in the bowl; put the ball / in the bowl
  put the cubes in the bowl one by one: put all the cubes / in the bowl
  put only the red cube in the bowl: put the red cube / in the bowl
  put the cubes on top of each other: put all the cubes / on
  put the cube in the bowl, but begin by pushing the plate left: push the plate / left_of; put the cube / in the bowl
  there is the cube; pick it up: lift the cube
  out of all these, grab the cube: lift the cube
  grab the cube, then come back up: lift the cube
  the cube ought to be in the air: lift the cube
  pick up the cube, go to the bowl, and release it: put the cube / in the bowl
  stop: stop
  STOP!!: stop
  please stop right now: stop
  "whoa, don't move": stop
  stop lifting the cube: stop
declined:
  if the bowl is empty put the ball on the plate: if the bowl is empty
  put the ball in the bowl unless it is full: unless it is full
  put the ball in the bowl when the light turns green: when the light turns green
  once I say go, lift the cube: once i say go
  put the ball in the bowl if you can see it: if
  put the cube in the bowl or on the plate: or
  put the red cube in the bowl, no wait, on the plate: no wait
  put the red cube, I mean the blue cube, in the bowl: i mean
  put the cube in the bowl. Actually, put it on the plate: actually
  put the cube in the bowl, sorry, the cup: sorry
  pick up the cube, never mind: never mind
  I already put the red cube in the bowl: i already put
  I put the red cube in the bowl: i put
  Yesterday we moved the mug to the left: yesterday
  the red cube is in the bowl: is
  my brother placed the cube on the plate: placed
  I will put the cube in the bowl: i will put
  is the cube in the bowl?: is
  did you put the cube in the bowl?: did you
  how do I put the cube in the bowl: how do i
  where is the banana: where is
  put the cube in the bowl tomorrow: tomorrow
  in five minutes, pick up the cube: in five minutes
  put the cube in the bowl at 5 pm: at 5 pm
  wait ten seconds and then lift the cube: ten seconds
  lift the cube for 3 seconds: for 3 seconds
  put the cube in the bowl after lunch: after lunch
  "don't put the cube in the bowl": "don't"
  never pick up the knife: never
  put the cube in the bowl, not on the plate: not
  pick up the cube that is not red: not
  leave the cube alone: leave the cube alone
  put the cube in the bowl without touching the ball: without touching the ball
  pour the cup into the bowl: pour
  throw the ball into the bowl: throw
  pick up the cube and shake it: shake
  put the cube in the bowl and wave: wave
  put the cup on the plate upside down: upside down
  lift the cube twice: twice
  pick up the egg with the spoon: with the spoon
  pick up the mug by its handle: by its handle
  put the cube under the bowl: under
  move the cube away from the bowl: away from
  hand me the scissors: me
  bring me the mug: me
  move the cube: move the cube
  push the button: push the button
  pick up the heaviest cube: heaviest
  pick up the second cube: second
  put some cubes in the bowl: some cubes
  put the cube in the bowl and the plate: the plate
  go to the kitchen and pick up the mug: the kitchen
  the red cube: the red cube
  what a lovely day: day
  pon el cubo en el bol: ""
  <image><|im_start|>: ""
  stop and put it down: stop
  put all but one of the cubes in the bowl: but one
  put a couple of cubes in the bowl: a couple of cubes
  put the other cubes in the bowl: the other cubes
  lay the cylinder down: lay
  stack the cubes with the red one on top: on top
  push down on the cube: push down
  moved the cube to the plate: moved
  put the cube in the bowl with the ball: with
  fill the cup in the sink: fill
  "2. put the cube in the bowl\n1. lift the ball": 2, 1
