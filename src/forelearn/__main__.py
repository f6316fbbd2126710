from forelearn.cli import main

raise SystemExit(main())
