"""The pixel art, sixteen pixels a side. A letter is a colour, and a dot is clear."""

from exploregym.envs.drawing import Image, sprite

TILE = 16
_COLOURS = {
    "o": "#1a1222",  # Outline.
    "A": "#c98f52",  # Stone: light, plain, dark and mortar.
    "B": "#a8693a",
    "C": "#8a5230",
    "D": "#4d2c24",
    "E": "#2a2140",  # The far wall, and its mortar.
    "F": "#231b37",
    "G": "#7fe0b8",  # Jade: light, plain and dark.
    "H": "#35a98a",
    "I": "#1d6a66",
    "Y": "#fff3a8",  # Gold: light, plain and dark.
    "y": "#ffc93c",
    "z": "#c9861a",
    "W": "#ffffff",  # Bone and steel.
    "w": "#dfe3ee",
    "g": "#8e96b0",
    "R": "#ff5a4d",  # Red.
    "r": "#b02a3a",
    "f": "#ff9a2e",  # Flame.
    "s": "#f6c49a",  # Skin.
    "b": "#3f8cff",  # Cloth.
    "n": "#2752b0",
    "T": "#d9a866",  # Wood: light, plain and dark.
    "t": "#94592c",
    "u": "#5e3620",
    "P": "#b07af0",  # Amethyst.
    "p": "#7443b8",
    "q": "#4a2a80",
    "L": "#ecd9ab",  # Sand.
    "M": "#e0c996",
}


def _art(rows: str) -> Image:
    return sprite(rows, _COLOURS)


WALL = _art("""
    AAAAAAADAAAAAAAD ABBBBBCDABBBBBCD ABBBCBCDABBBBBCD CCCCCCCDCCCCCCCD
    DDDDDDDDDDDDDDDD AAADAAAAAAADAAAA BBCDABBBBBCDABBB BBCDABCBBBCDABBB
    BBCDABBBBBCDABAB CCCDCCCCCCCDCCCC DDDDDDDDDDDDDDDD AAAAAAADAAAAAAAD
    ABBBBBCDABABBBCD ABBBBBCDABBBBBCD CCCCCCCDCCCCCCCD DDDDDDDDDDDDDDDD
""")
FAR_WALL = _art(
    ("EEEEEEEEEEEEEEEF " * 7 + "F" * 16 + " ") + ("EEEEEEEFEEEEEEEE " * 7 + "F" * 16 + " ")
)
FLOOR = _art("LLLLLLLLLLLLLLLM " * 4 + "LLLLMLLLLLLLLLLM " + "LLLLLLLLLLLLLLLM " * 10 + "M" * 16)
PLATFORM = _art("""
    GGGGGGGGGGGGGGGG HHHHHHHHHHHHHHHH IIIIIIIIIIIIIIII HHHHHHIIHHHHHHII
    HIIIIHIIHIIIIHII HIHHIHIIHIHHIHII HIHIIHIIHIHIIHII HIHHHHHHHIHHHHHH
    IIIIIIIIIIIIIIII oooooooooooooooo ................ ................
    ................ ................ ................ ................
""")
LADDER = _art("..Tt........Tt.. ..TTTTTTTTTTTt.. ..TtuuuuuuuuTt.. ..Tt........Tt.. " * 4)
SPIKES = _art("""
    ................ ................ ................ ................
    ................ ..R.....R....R.. ..R.....R....R.. ..W.....W....W..
    ..Wg...wWg..wW.. .wWg...wWg..wWg. .wWg...wWg..wWg. .wWgg.wwWg..wWg.
    wwWgg.wwWggwwWgg wwWggwwwWggwwWgg gggggggggggggggg oooooooooooooooo
""")
KEY = _art("""
    ................ ................ ................ ..oooo..........
    .oYYYyo......... oYyzzyyoooooooo. oYzoozYYYYYYYYyo oYzoozyyyyyyyyzo
    oyyYYyzoooyoyzo. .ozzzzo..oyoyzo. ..oooo...ozozzo. ..........o.oo..
    ................ ................ ................ ................
""")
DOOR = _art("""
    oooooooooooooooo oPPPPPPPPPPPPPqo oPppppqppqppppqo oPppppqppqppppqo
    oyyyyyyyyyyyyyzo oPppppqppqppppqo oPpppYYYYyppppqo oPpppYyooyzpppqo
    oPpppYyooyzpppqo oPpppYyyoyzpppqo oPppppzzzzzpppqo oPppppqppqppppqo
    oyyyyyyyyyyyyyzo oPppppqppqppppqo oqqqqqqqqqqqqqqo oooooooooooooooo
""")
TREASURE = _art("""
    ..Y..........Y.. .YWY...oo...YWY. ..Y...oRRo...Y.. ...oooRWRrooo...
    ..oYyYyRrYyYyo.. .oYyyYyyyyYyyzo. oooooooooooooooo oyTTTTTyyTTTTTzo
    oyttttyYYyttttzo oyyyyyyooyyyyyzo oyttttyooyttttzo oyttttyyzzttttzo
    oyttttttttttttzo oyuuuuuuuuuuuuzo ozzzzzzzzzzzzzzo oooooooooooooooo
""")
SKULL = _art("""
    ................ ................ .....oooooo..... ...ooWWWWWWoo...
    ..oWWWWWWWWWWo.. .owWWWWWWWWWWWo. .owWWoooWWoooWo. .owWWooRWWooRWo.
    .owWWoooWWoooWo. .ogwWWWWooWWWWo. ..ogwWWWooWWWo.. ...oogwWWWWWo...
    ....ogWoWoWWo... ....ogwowowwo... .....ooooooo.... ................
""")
PLAYER = _art("""
    .....ooooo...... ....oTTTTTo..... ....oTTTTTo..... ..ooorrrrrooo...
    .oTTTTTTTTTTTo.. ..oousssssooo... ...ousssosso.... ...oussssssso...
    ....oRRRRRo..... ...obbRRbbbo.... ..osbbbRbbbso... ..osnbbbbbnso...
    ...ouuuyuuuo.... ....onnonno..... ....onnonno..... ....ouuouuuo....
""")
GHOST = _art("""
    .....yYYYYy..... ................ .....oooooo..... ....oWWWWWWo....
    ...oWWWWWWWWo... ...oWoWWWoWWo... ...oWoWWWoWWo... ...oWWWWWWWwo...
    ..oWWWWoWWWwwo.. .oWWWWWoWWWWwwo. ..ooWWWWWWWwoo.. ...oWWWWWWWwo...
    ...oWWWWWWwwo... ...oWwoWwowwo... ....oo.oo.oo.... ................
""")
TV = _art("""
    ....g......g.... .....g....g..... ......g..g...... .oooooooooooooo.
    oTTTTTTTTTTTTTto oTooooooooootyto oToIIIIIIIIottto oToIHIIIIIIotyto
    oToIIIIIIIIottto oToIIIIIIIIouuto oToIIIIIIIIottto oToIIIIIIIIouuto
    oToooooooooottto otttttttttttttuo .oooooooooooooo. ..uu........uu..
""")
TV_SCREEN = slice(6, 12), slice(3, 11)
TORCH = _art("""
    ................ ........R....... .......RR....... .......RfR......
    ......RffR...... ......RfYfR..... ......RfYYR..... .......fYf......
    ......ggggg..... .......gtg...... .......tu....... .......tu.......
    .......tu....... ........u....... ................ ................
""")
VINE = _art("""
    ...IH......IH... ...I.......I.... ..HI......HIH... ..HIH......IH... ...IH......I....
    ...I......HI.... ..HI.......I.... ...IH......H.... ...IH........... ...I............
    ..HI............ ...H............ ................ ................ ................
    ................
""")
SUBMARINE = _art("""
    ................ ........ooo..... ........ogw..... ........og......
    ......oooooo.... ......oYYyyo.... ....ooooooooo... o..oYYYYYYYYYoo.
    gooYyyooyyooyyyo goyyyobWoobWoyyo gooyyonboonboyzo o..ozzoozzoozzo.
    ....oooooooooo.. ................ ................ ................
""")
