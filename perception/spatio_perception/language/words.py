"""The words that fill the templates. They are training labels: no policy ever sees these lists."""

SYNONYMS = {
    "cube": ("cube", "cube", "cube", "block"),
    "ball": ("ball", "ball", "ball", "sphere"),
    "purple": ("purple", "purple", "purple", "violet"),
    "any": ("object", "thing", "item", "one"),
}
UNIT_WORDS = {
    "cm": ("cm", "centimetres", "centimeters"),
    "mm": ("mm", "millimetres", "millimeters"),
    "m": ("metres", "meters"),
    "in": ("inches",),
}
IDLE_ADJECTIVES = ("small", "little", "wooden", "plastic", "toy")
STRAY_WORDS = """
actually again alright also anyway basically calmly cleanly delicately directly exactly finally firmly
here honestly immediately indeed kindly maybe nicely obviously oh once perhaps precisely promptly
properly really safely securely simply smoothly softly somehow soon steadily straight swiftly today
uh um well yes
""".split()
LINK_WORDS = """
appears waits stays remains lives shows looks seems was stood lay sat parked situated resting
waiting seen shown kept set put spotted visible there now still up down off out slightly somewhat
""".split()
# Strung together at random round a sentence, these teach that only some words decide its meaning.
CHATTER = """
about after afternoon all already am an are as at be because been before being best both busy but by
came can class clever come could course day did do does doing early easy end enough even ever every
example exercise fact feel few fine for found friend fun game give glad going good got great had
happy has have he her him his hour how i idea if important is it its job just know last later lesson
let like long look lot luck made make many may me mean might mind minute moment more morning most much
my need new nice of old only or our own part people plan point pretty problem question quite rather
ready reason said same say see seems shall she should show since so some something sorry sort start
still such sure take tell test than thanks that the their them there these they think this those
though thought through to together told tomorrow too trial true try understand us use usual very want
was way we week went were what when where whether which while who why will wish with wonder work would
year yesterday yet you your
""".split()

# The reader learns to call these unknown, unless they are in the vocabulary that it is taught.
OTHER_NOUNS = """
apple bag banana basket battery bead bell bin board bolt book bottle box bracelet brick brush bucket
button cable can candle cap card carrot carton cat chair clip coaster coin comb cone container
cookie cork crate crayon cup dice disc dish dog doll drawer duck egg envelope eraser flask flower fork
glass glove hammer hat jar jug kettle key knife ladle lamp laptop lemon lid magnet marker mat mouse
nail napkin nut pan paper peach pear pen pencil phone pillow pin pitcher pot potato prism pyramid rack
remote ring rock rod rope ruler saucer scissors screw shelf shoe sink soap sock sponge spoon star
stone strawberry tape teapot tile tin tomato towel tray triangle tub tube vase wallet watch wheel
wrench hand finger face person car tree window door table robot arm gripper
""".split()
OTHER_ADJECTIVES = """
black grey gray brown pink cyan teal gold golden silver beige magenta maroon navy transparent striped
spotted metal glass biggest smallest largest
tallest top bottom middle second third other last broken heavy non-red wrong
""".split()

# For benchmarks alone: never in a training sentence.
HELD_OUT_NOUNS = (
    "mug", "stapler", "screwdriver", "teddy", "spatula", "avocado", "notebook", "tumbler", "wedge", "pliers",
)  # fmt: skip
