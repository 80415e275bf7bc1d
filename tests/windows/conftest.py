from support.toy_fixture import study as study
